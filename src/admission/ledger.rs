//! Kueue's quota arithmetic: nominal, borrowed and lent quota through nested cohorts.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::{
    model::{Name, Quantity, ResourceGroup},
    queue::Snapshot,
};

/// Quota and its use across the cluster. A clone can be charged without touching the original.
#[derive(Clone)]
pub struct Ledger {
    /// Parents come before their children.
    accounts: Vec<Account>,
    index: Arc<Index>,
}

/// One resource of one flavor in one ClusterQueue or Cohort.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AccountId(usize);

/// Wide, because admins write `9e18` for "unlimited" and cohorts add those up.
#[derive(Clone, Default)]
struct Account {
    parent: Option<AccountId>,
    nominal: i128,
    borrowing_limit: Option<i128>,
    lending_limit: Option<i128>,
    /// Its own quota and what its children lend.
    subtree: i128,
    /// The part of that which it does not lend on.
    guaranteed: i128,
    used: i128,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Holder {
    Queue(Name),
    Cohort(Name),
}

#[derive(Default)]
struct Index {
    accounts: HashMap<(Holder, Name, Name), AccountId>,
    /// The cohorts whose chain of parents never ends.
    cyclic: HashSet<Name>,
}

impl Ledger {
    /// With `from_workloads` unset, use is taken from each ClusterQueue's status, which lags.
    pub fn new(queues: &Snapshot, from_workloads: bool) -> Self {
        let index = Index {
            cyclic: cyclic_cohorts(queues),
            ..Index::default()
        };
        let mut builder = Builder {
            queues,
            accounts: Vec::new(),
            index,
        };
        for (name, cohort) in &queues.cohorts {
            builder.grant(&Holder::Cohort(name.clone()), &cohort.spec.resource_groups);
        }
        let mut charges = Vec::new();
        for (name, state) in &queues.cluster_queues {
            let Some(queue) = &state.object else { continue };
            let holder = Holder::Queue(name.clone());
            builder.grant(&holder, &queue.spec.resource_groups);
            let mut charge = |flavor, resource, amount| {
                charges.push((builder.open(&holder, flavor, resource), amount));
            };
            if from_workloads {
                for ((flavor, resource), amount) in &state.reserved {
                    charge(flavor, resource, narrow(*amount));
                }
            } else {
                for flavor in &queue.status.flavors_reservation {
                    for used in &flavor.resources {
                        charge(&flavor.name, &used.name, used.total.amount_of(&used.name));
                    }
                }
            }
        }
        let mut ledger = builder.finish();
        charges
            .into_iter()
            .for_each(|(account, amount)| ledger.charge(account, amount));
        ledger
    }

    pub fn account(
        &self,
        cluster_queue: &Name,
        flavor: &Name,
        resource: &Name,
    ) -> Option<AccountId> {
        let key = (
            Holder::Queue(cluster_queue.clone()),
            flavor.clone(),
            resource.clone(),
        );
        self.index.accounts.get(&key).copied()
    }

    pub fn is_cyclic(&self, cohort: &Name) -> bool {
        self.index.cyclic.contains(cohort)
    }

    /// Takes quota or, with a negative amount, gives it back.
    pub fn charge(&mut self, account: AccountId, amount: i64) {
        let (mut next, mut amount) = (Some(account), i128::from(amount));
        while let Some(AccountId(at)) = next.filter(|_| amount != 0) {
            let account = &mut self.accounts[at];
            let before = account.taken_from_parent();
            account.used += amount;
            (next, amount) = (account.parent, account.taken_from_parent() - before);
        }
    }

    pub fn nominal(&self, account: AccountId) -> i64 {
        narrow(self.accounts[account.0].nominal)
    }

    pub fn used(&self, account: AccountId) -> i64 {
        narrow(self.accounts[account.0].used)
    }

    /// What can be taken now, borrowing included.
    pub fn available(&self, account: AccountId) -> i64 {
        narrow(self.balance(account))
    }

    /// What could be taken if nobody held anything.
    pub fn ceiling(&self, account: AccountId) -> i64 {
        narrow(self.potential(account))
    }

    /// Negative when overdrawn, which must count against what children have to spare.
    fn balance(&self, AccountId(at): AccountId) -> i128 {
        let account = &self.accounts[at];
        let Some(parent) = account.parent else {
            return account.subtree - account.used;
        };
        let mut shared = self.balance(parent);
        if let Some(limit) = account.borrowing_limit {
            let lent = account.subtree - account.guaranteed;
            shared = shared.min(lent - account.taken_from_parent() + limit);
        }
        (account.guaranteed - account.used).max(0) + shared
    }

    fn potential(&self, AccountId(at): AccountId) -> i128 {
        let account = &self.accounts[at];
        let Some(parent) = account.parent else {
            return account.subtree;
        };
        let reach = account.guaranteed + self.potential(parent);
        account
            .borrowing_limit
            .map_or(reach, |limit| reach.min(account.subtree + limit))
    }
}

impl Account {
    fn taken_from_parent(&self) -> i128 {
        (self.used - self.guaranteed).max(0)
    }
}

fn narrow(amount: i128) -> i64 {
    i64::try_from(amount.max(0)).unwrap_or(i64::MAX)
}

struct Builder<'a> {
    queues: &'a Snapshot,
    accounts: Vec<Account>,
    index: Index,
}

impl Builder<'_> {
    fn grant(&mut self, holder: &Holder, groups: &[ResourceGroup]) {
        for group in groups {
            for flavor in &group.flavors {
                for resource in &group.covered_resources {
                    self.open(holder, &flavor.name, resource);
                }
                for quota in &flavor.resources {
                    let amount = |quantity: Quantity| i128::from(quantity.amount_of(&quota.name));
                    let AccountId(at) = self.open(holder, &flavor.name, &quota.name);
                    let account = &mut self.accounts[at];
                    account.nominal = amount(quota.nominal_quota);
                    account.borrowing_limit = quota.borrowing_limit.map(amount);
                    account.lending_limit = quota.lending_limit.map(amount);
                }
            }
        }
    }

    /// Finds or makes an account, and those of its ancestors.
    fn open(&mut self, holder: &Holder, flavor: &Name, resource: &Name) -> AccountId {
        let key = (holder.clone(), flavor.clone(), resource.clone());
        if let Some(&account) = self.index.accounts.get(&key) {
            return account;
        }
        let parent = match holder {
            Holder::Queue(name) => self
                .queues
                .cluster_queue(name)
                .object
                .as_ref()
                .map(|it| &it.spec.cohort_name),
            Holder::Cohort(name) => parent_of(self.queues, name),
        };
        let parent = parent.filter(|name| !name.is_empty() && !self.index.cyclic.contains(*name));
        let parent = parent.map(|name| self.open(&Holder::Cohort(name.clone()), flavor, resource));
        let account = AccountId(self.accounts.len());
        self.accounts.push(Account {
            parent,
            ..Account::default()
        });
        self.index.accounts.insert(key, account);
        account
    }

    fn finish(self) -> Ledger {
        let mut accounts = self.accounts;
        for at in (0..accounts.len()).rev() {
            let account = &mut accounts[at];
            account.subtree += account.nominal;
            account.guaranteed = account
                .lending_limit
                .map_or(0, |limit| (account.subtree - limit).max(0));
            let lent = account.subtree - account.guaranteed;
            if let Some(AccountId(parent)) = account.parent {
                accounts[parent].subtree += lent;
            }
        }
        Ledger {
            accounts,
            index: Arc::new(self.index),
        }
    }
}

pub fn parent_of<'a>(queues: &'a Snapshot, cohort: &Name) -> Option<&'a Name> {
    Some(&queues.cohorts.get(cohort)?.spec.parent_name).filter(|name| !name.is_empty())
}

fn cyclic_cohorts(queues: &Snapshot) -> HashSet<Name> {
    /// Far past any real hierarchy. It also bounds the ledger's recursion.
    const MAX_DEPTH: usize = 256;
    let is_endless = |cohort: &&Name| {
        std::iter::successors(Some(*cohort), |name| parent_of(queues, name))
            .nth(MAX_DEPTH)
            .is_some()
    };
    queues.cohorts.keys().filter(is_endless).cloned().collect()
}
