//! The fields of Trainer v2.3.0's TrainJob, and of the Kubernetes 1.36 types inside it.
//!
//! `(*T)` is a pointer, `{T}` a map and `[T]` a list. `[T; 16 by name]` is a list that the CRD
//! limits to 16 entries with distinct names.

use super::Type::{self, Bool, Int, Quantity, Text, Time};

const NAME: Type = Type::Short(253);
const IMAGE: Type = Type::Short(500);
const URI: Type = Type::Short(2048);
const ARGUMENT: Type = Type::Short(1 << 20);
const DEADLINE: Type = Type::AtLeast(1);
const GRACE_PERIOD: Type = Type::AtLeast(0);

macro_rules! structs {
    ($($name:ident { $($field:ident: $of:tt),* $(,)? })*) => {
        $(pub const $name: Type = Type::Struct(&[$((stringify!($field), of!($of))),*]);)*
    };
}

macro_rules! of {
    ((*$inner:ident)) => {
        Type::Pointer(&$inner)
    };
    ({$item:ident}) => {
        Type::Map(&$item)
    };
    ([$item:ident]) => {
        Type::List(&$item)
    };
    ([$item:ident; $most:literal]) => {
        Type::Bounded(&$item, $most, None)
    };
    ([$item:ident; $most:literal by $key:ident]) => {
        Type::Bounded(&$item, $most, Some(stringify!($key)))
    };
    ($plain:ident) => {
        $plain
    };
}

structs! {
    TRAIN_JOB { apiVersion: Text, kind: Text, metadata: OBJECT_META, spec: TRAIN_JOB_SPEC }
    TRAIN_JOB_SPEC {
        runtimeRef: RUNTIME_REF, initializer: (*INITIALIZER), trainer: (*TRAINER),
        runtimePatches: [RUNTIME_PATCH; 16 by manager], suspend: (*Bool),
        activeDeadlineSeconds: DEADLINE, managedBy: (*Text),
    }
    RUNTIME_REF { name: NAME, apiGroup: (*Text), kind: (*Text) }
    INITIALIZER { dataset: (*SOURCE), model: (*SOURCE) }
    SOURCE { storageUri: (*URI), env: [ENV_VAR; 128 by name], secretRef: (*NAME_REF) }
    ENV_VAR { name: Text, value: Text, valueFrom: (*ENV_VAR_SOURCE) }
    ENV_VAR_SOURCE {
        fieldRef: (*OBJECT_FIELD_SELECTOR), resourceFieldRef: (*RESOURCE_FIELD_SELECTOR),
        configMapKeyRef: (*CONFIG_MAP_KEY_SELECTOR), secretKeyRef: (*SECRET_KEY_SELECTOR),
        fileKeyRef: (*FILE_KEY_SELECTOR),
    }
    OBJECT_FIELD_SELECTOR { apiVersion: Text, fieldPath: Text }
    RESOURCE_FIELD_SELECTOR { containerName: Text, resource: Text, divisor: Quantity }
    CONFIG_MAP_KEY_SELECTOR { name: Text, key: Text, optional: (*Bool) }
    SECRET_KEY_SELECTOR { name: Text, key: Text, optional: (*Bool) }
    FILE_KEY_SELECTOR { volumeName: Text, path: Text, key: Text, optional: (*Bool) }
    NAME_REF { name: Text }
    TRAINER {
        image: (*IMAGE), command: [ARGUMENT; 128], args: [ARGUMENT; 128],
        env: [ENV_VAR; 128 by name], numNodes: (*Int), numProcPerNode: (*Int),
        resourcesPerNode: (*RESOURCE_REQUIREMENTS),
    }
    RESOURCE_REQUIREMENTS { limits: {Quantity}, requests: {Quantity}, claims: [RESOURCE_CLAIM] }
    RESOURCE_CLAIM { name: Text, request: Text }
    RUNTIME_PATCH { manager: NAME, time: (*Time), trainingRuntimeSpec: (*RUNTIME_SPEC_PATCH) }
    RUNTIME_SPEC_PATCH { template: (*JOB_SET_TEMPLATE_PATCH) }
    JOB_SET_TEMPLATE_PATCH { metadata: (*OBJECT_META), spec: (*JOB_SET_SPEC_PATCH) }
    OBJECT_META {
        name: Text, generateName: Text, namespace: Text, uid: Text, resourceVersion: Text,
        generation: Int, creationTimestamp: Time, deletionTimestamp: (*Time),
        deletionGracePeriodSeconds: (*Int), labels: {Text}, annotations: {Text},
        ownerReferences: [OWNER_REFERENCE], finalizers: [Text],
    }
    OWNER_REFERENCE {
        apiVersion: Text, kind: Text, name: Text, uid: Text, controller: (*Bool),
        blockOwnerDeletion: (*Bool),
    }
    JOB_SET_SPEC_PATCH { replicatedJobs: [REPLICATED_JOB_PATCH; 100 by name] }
    REPLICATED_JOB_PATCH { name: Text, template: (*JOB_TEMPLATE_PATCH) }
    JOB_TEMPLATE_PATCH { metadata: (*OBJECT_META), spec: (*JOB_SPEC_PATCH) }
    JOB_SPEC_PATCH { template: (*POD_TEMPLATE_PATCH) }
    POD_TEMPLATE_PATCH { metadata: (*OBJECT_META), spec: (*POD_SPEC_PATCH) }
    POD_SPEC_PATCH {
        serviceAccountName: (*NAME), volumes: [VOLUME; 128 by name],
        initContainers: [CONTAINER_PATCH; 64 by name], containers: [CONTAINER_PATCH; 64 by name],
        imagePullSecrets: [NAME_REF; 64 by name], securityContext: (*POD_SECURITY_CONTEXT),
        nodeSelector: {Text}, affinity: (*AFFINITY), tolerations: [TOLERATION; 128],
        schedulingGates: [POD_SCHEDULING_GATE; 16 by name],
        terminationGracePeriodSeconds: (*GRACE_PERIOD),
    }
    VOLUME {
        name: Text, hostPath: (*HOST_PATH_VOLUME), emptyDir: (*EMPTY_DIR_VOLUME),
        gcePersistentDisk: (*GCE_DISK), awsElasticBlockStore: (*AWS_DISK),
        gitRepo: (*GIT_REPO_VOLUME), secret: (*SECRET_VOLUME), nfs: (*NFS_VOLUME),
        iscsi: (*ISCSI_VOLUME), glusterfs: (*GLUSTERFS_VOLUME),
        persistentVolumeClaim: (*CLAIM_VOLUME), rbd: (*RBD_VOLUME), flexVolume: (*FLEX_VOLUME),
        cinder: (*CINDER_VOLUME), cephfs: (*CEPHFS), flocker: (*FLOCKER_VOLUME),
        downwardAPI: (*DOWNWARD_API_VOLUME), fc: (*FC_VOLUME), azureFile: (*AZURE_FILE_VOLUME),
        configMap: (*CONFIG_MAP_VOLUME), vsphereVolume: (*VSPHERE_DISK), quobyte: (*QUOBYTE_VOLUME),
        azureDisk: (*AZURE_DISK_VOLUME), photonPersistentDisk: (*PHOTON_DISK),
        projected: (*PROJECTED_VOLUME), portworxVolume: (*PORTWORX_VOLUME), scaleIO: (*SCALEIO),
        storageos: (*STORAGEOS), csi: (*CSI_VOLUME), ephemeral: (*EPHEMERAL_VOLUME),
        image: (*IMAGE_VOLUME),
    }
    HOST_PATH_VOLUME { path: Text, type: (*Text) }
    EMPTY_DIR_VOLUME { medium: Text, sizeLimit: (*Quantity) }
    GCE_DISK { pdName: Text, fsType: Text, partition: Int, readOnly: Bool }
    AWS_DISK { volumeID: Text, fsType: Text, partition: Int, readOnly: Bool }
    GIT_REPO_VOLUME { repository: Text, revision: Text, directory: Text }
    SECRET_VOLUME { secretName: Text, items: [KEY_TO_PATH], defaultMode: (*Int), optional: (*Bool) }
    KEY_TO_PATH { key: Text, path: Text, mode: (*Int) }
    NFS_VOLUME { server: Text, path: Text, readOnly: Bool }
    ISCSI_VOLUME {
        targetPortal: Text, iqn: Text, lun: Int, iscsiInterface: Text, fsType: Text, readOnly: Bool,
        portals: [Text], chapAuthDiscovery: Bool, chapAuthSession: Bool, secretRef: (*NAME_REF),
        initiatorName: (*Text),
    }
    GLUSTERFS_VOLUME { endpoints: Text, path: Text, readOnly: Bool }
    CLAIM_VOLUME { claimName: Text, readOnly: Bool }
    RBD_VOLUME {
        monitors: [Text], image: Text, fsType: Text, pool: Text, user: Text, keyring: Text,
        secretRef: (*NAME_REF), readOnly: Bool,
    }
    FLEX_VOLUME {
        driver: Text, fsType: Text, secretRef: (*NAME_REF), readOnly: Bool, options: {Text},
    }
    CINDER_VOLUME { volumeID: Text, fsType: Text, readOnly: Bool, secretRef: (*NAME_REF) }
    CEPHFS {
        monitors: [Text], path: Text, user: Text, secretFile: Text, secretRef: (*NAME_REF),
        readOnly: Bool,
    }
    FLOCKER_VOLUME { datasetName: Text, datasetUUID: Text }
    DOWNWARD_API_VOLUME { items: [DOWNWARD_API_VOLUME_FILE], defaultMode: (*Int) }
    DOWNWARD_API_VOLUME_FILE {
        path: Text, fieldRef: (*OBJECT_FIELD_SELECTOR),
        resourceFieldRef: (*RESOURCE_FIELD_SELECTOR), mode: (*Int),
    }
    FC_VOLUME { targetWWNs: [Text], lun: (*Int), fsType: Text, readOnly: Bool, wwids: [Text] }
    AZURE_FILE_VOLUME { secretName: Text, shareName: Text, readOnly: Bool }
    CONFIG_MAP_VOLUME { name: Text, items: [KEY_TO_PATH], defaultMode: (*Int), optional: (*Bool) }
    VSPHERE_DISK { volumePath: Text, fsType: Text, storagePolicyName: Text, storagePolicyID: Text }
    QUOBYTE_VOLUME {
        registry: Text, volume: Text, readOnly: Bool, user: Text, group: Text, tenant: Text,
    }
    AZURE_DISK_VOLUME {
        diskName: Text, diskURI: Text, cachingMode: (*Text), fsType: (*Text), readOnly: (*Bool),
        kind: (*Text),
    }
    PHOTON_DISK { pdID: Text, fsType: Text }
    PROJECTED_VOLUME { sources: [VOLUME_PROJECTION], defaultMode: (*Int) }
    VOLUME_PROJECTION {
        secret: (*SECRET_PROJECTION), downwardAPI: (*DOWNWARD_API_PROJECTION),
        configMap: (*CONFIG_MAP_PROJECTION),
        serviceAccountToken: (*SERVICE_ACCOUNT_TOKEN_PROJECTION),
        clusterTrustBundle: (*CLUSTER_TRUST_BUNDLE_PROJECTION),
        podCertificate: (*POD_CERTIFICATE_PROJECTION),
    }
    SECRET_PROJECTION { name: Text, items: [KEY_TO_PATH], optional: (*Bool) }
    DOWNWARD_API_PROJECTION { items: [DOWNWARD_API_VOLUME_FILE] }
    CONFIG_MAP_PROJECTION { name: Text, items: [KEY_TO_PATH], optional: (*Bool) }
    SERVICE_ACCOUNT_TOKEN_PROJECTION { audience: Text, expirationSeconds: (*Int), path: Text }
    CLUSTER_TRUST_BUNDLE_PROJECTION {
        name: (*Text), signerName: (*Text), labelSelector: (*LABEL_SELECTOR), optional: (*Bool),
        path: Text,
    }
    LABEL_SELECTOR { matchLabels: {Text}, matchExpressions: [LABEL_SELECTOR_REQUIREMENT] }
    LABEL_SELECTOR_REQUIREMENT { key: Text, operator: Text, values: [Text] }
    POD_CERTIFICATE_PROJECTION {
        signerName: Text, keyType: Text, maxExpirationSeconds: (*Int), credentialBundlePath: Text,
        keyPath: Text, certificateChainPath: Text, userAnnotations: {Text},
    }
    PORTWORX_VOLUME { volumeID: Text, fsType: Text, readOnly: Bool }
    SCALEIO {
        gateway: Text, system: Text, secretRef: (*NAME_REF), sslEnabled: Bool,
        protectionDomain: Text, storagePool: Text, storageMode: Text, volumeName: Text,
        fsType: Text, readOnly: Bool,
    }
    STORAGEOS {
        volumeName: Text, volumeNamespace: Text, fsType: Text, readOnly: Bool,
        secretRef: (*NAME_REF),
    }
    CSI_VOLUME {
        driver: Text, readOnly: (*Bool), fsType: (*Text), volumeAttributes: {Text},
        nodePublishSecretRef: (*NAME_REF),
    }
    EPHEMERAL_VOLUME { volumeClaimTemplate: (*CLAIM_TEMPLATE) }
    CLAIM_TEMPLATE { metadata: OBJECT_META, spec: CLAIM_SPEC }
    CLAIM_SPEC {
        accessModes: [Text], selector: (*LABEL_SELECTOR), resources: VOLUME_RESOURCE_REQUIREMENTS,
        volumeName: Text, storageClassName: (*Text), volumeMode: (*Text),
        dataSource: (*TYPED_LOCAL_OBJECT_REFERENCE), dataSourceRef: (*TYPED_OBJECT_REFERENCE),
        volumeAttributesClassName: (*Text),
    }
    VOLUME_RESOURCE_REQUIREMENTS { limits: {Quantity}, requests: {Quantity} }
    TYPED_LOCAL_OBJECT_REFERENCE { apiGroup: (*Text), kind: Text, name: Text }
    TYPED_OBJECT_REFERENCE { apiGroup: (*Text), kind: Text, name: Text, namespace: (*Text) }
    IMAGE_VOLUME { reference: Text, pullPolicy: Text }
    CONTAINER_PATCH {
        name: Text, env: [ENV_VAR; 128 by name], volumeMounts: [VOLUME_MOUNT; 128 by name],
        securityContext: (*SECURITY_CONTEXT),
    }
    VOLUME_MOUNT {
        name: Text, readOnly: Bool, recursiveReadOnly: (*Text), mountPath: Text, subPath: Text,
        mountPropagation: (*Text), subPathExpr: Text,
    }
    SECURITY_CONTEXT {
        capabilities: (*CAPABILITIES), privileged: (*Bool), seLinuxOptions: (*SELINUX),
        windowsOptions: (*WINDOWS), runAsUser: (*Int), runAsGroup: (*Int), runAsNonRoot: (*Bool),
        readOnlyRootFilesystem: (*Bool), allowPrivilegeEscalation: (*Bool), procMount: (*Text),
        seccompProfile: (*SECCOMP_PROFILE), appArmorProfile: (*APP_ARMOR_PROFILE),
    }
    CAPABILITIES { add: [Text], drop: [Text] }
    SELINUX { user: Text, role: Text, type: Text, level: Text }
    WINDOWS {
        gmsaCredentialSpecName: (*Text), gmsaCredentialSpec: (*Text), runAsUserName: (*Text),
        hostProcess: (*Bool),
    }
    SECCOMP_PROFILE { type: Text, localhostProfile: (*Text) }
    APP_ARMOR_PROFILE { type: Text, localhostProfile: (*Text) }
    POD_SECURITY_CONTEXT {
        seLinuxOptions: (*SELINUX), windowsOptions: (*WINDOWS), runAsUser: (*Int),
        runAsGroup: (*Int), runAsNonRoot: (*Bool), supplementalGroups: [Int],
        supplementalGroupsPolicy: (*Text), fsGroup: (*Int), sysctls: [SYSCTL],
        fsGroupChangePolicy: (*Text), seccompProfile: (*SECCOMP_PROFILE),
        appArmorProfile: (*APP_ARMOR_PROFILE), seLinuxChangePolicy: (*Text),
    }
    SYSCTL { name: Text, value: Text }
    AFFINITY {
        nodeAffinity: (*NODE_AFFINITY), podAffinity: (*POD_AFFINITY),
        podAntiAffinity: (*POD_ANTI_AFFINITY),
    }
    NODE_AFFINITY {
        requiredDuringSchedulingIgnoredDuringExecution: (*NODE_SELECTOR),
        preferredDuringSchedulingIgnoredDuringExecution: [PREFERRED_SCHEDULING_TERM],
    }
    NODE_SELECTOR { nodeSelectorTerms: [NODE_SELECTOR_TERM] }
    NODE_SELECTOR_TERM {
        matchExpressions: [NODE_SELECTOR_REQUIREMENT], matchFields: [NODE_SELECTOR_REQUIREMENT],
    }
    NODE_SELECTOR_REQUIREMENT { key: Text, operator: Text, values: [Text] }
    PREFERRED_SCHEDULING_TERM { weight: Int, preference: NODE_SELECTOR_TERM }
    POD_AFFINITY {
        requiredDuringSchedulingIgnoredDuringExecution: [POD_AFFINITY_TERM],
        preferredDuringSchedulingIgnoredDuringExecution: [WEIGHTED_POD_AFFINITY_TERM],
    }
    POD_AFFINITY_TERM {
        labelSelector: (*LABEL_SELECTOR), namespaces: [Text], topologyKey: Text,
        namespaceSelector: (*LABEL_SELECTOR), matchLabelKeys: [Text], mismatchLabelKeys: [Text],
    }
    WEIGHTED_POD_AFFINITY_TERM { weight: Int, podAffinityTerm: POD_AFFINITY_TERM }
    POD_ANTI_AFFINITY {
        requiredDuringSchedulingIgnoredDuringExecution: [POD_AFFINITY_TERM],
        preferredDuringSchedulingIgnoredDuringExecution: [WEIGHTED_POD_AFFINITY_TERM],
    }
    TOLERATION { key: Text, operator: Text, value: Text, effect: Text, tolerationSeconds: (*Int) }
    POD_SCHEDULING_GATE { name: Text }
}
