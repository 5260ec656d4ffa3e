//! Reading a job's fields, so that an error names the one at fault.

use serde_json::Value;

/// Why a job's manifest makes no Workload.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{path}: {cause}")]
pub struct InvalidField {
    path: String,
    cause: String,
}

/// A place in a manifest. Its value is null if nothing is there.
#[derive(Clone)]
pub(super) struct Field<'a> {
    pub value: &'a Value,
    path: String,
}

impl<'a> Field<'a> {
    pub fn root(value: &'a Value) -> Self {
        let path = String::new();
        Self { value, path }
    }

    pub fn get(&self, name: &str) -> Self {
        let dot = if self.path.is_empty() { "" } else { "." };
        Self {
            value: &self.value[name],
            path: format!("{}{dot}{name}", self.path),
        }
    }

    /// Follows a path such as `spec.jobs[0].template`.
    pub fn at(&self, path: &str) -> Self {
        let steps = path.split(['.', '[']);
        steps.fold(self.clone(), |field, step| {
            match step.strip_suffix(']').and_then(|index| index.parse().ok()) {
                Some(index) => field.item(index),
                None => field.get(step),
            }
        })
    }

    pub fn annotation(&self, key: &str) -> Self {
        self.at("metadata.annotations").get(key)
    }

    pub fn is_set(&self) -> bool {
        !self.value.is_null()
    }

    /// Absent also if it is empty.
    pub fn text(&self) -> Option<&'a str> {
        self.value.as_str().filter(|text| !text.is_empty())
    }

    pub fn required_text(&self) -> Result<&'a str, InvalidField> {
        self.text().ok_or_else(|| self.invalid("must be some text"))
    }

    pub fn count_or(&self, default: u32) -> Result<u32, InvalidField> {
        if !self.is_set() {
            return Ok(default);
        }
        let count = self
            .value
            .as_i64()
            .and_then(|count| i32::try_from(count).ok());
        let count = count.and_then(|count| u32::try_from(count).ok());
        count.ok_or_else(|| self.invalid(format!("must be a number from 0 to {}", i32::MAX)))
    }

    /// An annotation's text, as a number or a boolean.
    pub fn parse<T: std::str::FromStr>(&self, what: &str) -> Result<Option<T>, InvalidField> {
        if !self.is_set() {
            return Ok(None);
        }
        match self
            .text()
            .and_then(|text| text.to_lowercase().parse().ok())
        {
            Some(value) => Ok(Some(value)),
            None => Err(self.invalid(format!("must be {what}, in quotes"))),
        }
    }

    pub fn items(&self) -> Result<Vec<Self>, InvalidField> {
        match self.value {
            Value::Null => Ok(Vec::new()),
            Value::Array(items) => Ok((0..items.len()).map(|at| self.item(at)).collect()),
            _ => Err(self.invalid("must be a list")),
        }
    }

    /// Fails unless it has the form of a `T`.
    pub fn check<T: serde::de::DeserializeOwned>(&self) -> Result<(), InvalidField> {
        match serde_path_to_error::deserialize::<_, T>(self.value) {
            Ok(_) => Ok(()),
            Err(error) if error.path().iter().len() == 0 => Err(self.invalid(error.inner())),
            Err(error) => Err(self.get(&error.path().to_string()).invalid(error.inner())),
        }
    }

    pub fn invalid(&self, cause: impl ToString) -> InvalidField {
        InvalidField {
            path: self.path.clone(),
            cause: cause.to_string(),
        }
    }

    fn item(&self, index: usize) -> Self {
        Self {
            value: &self.value[index],
            path: format!("{}[{index}]", self.path),
        }
    }
}
