"""`--feature-gates` and `--runtime-config`. mkp has Kubernetes' defaults, so it takes only what agrees with those."""

from collections.abc import Iterator

from minikube_py import KUBERNETES_VERSION
from minikube_py.apiserver.kinds import builtin_strategies
from minikube_py.apiserver.registry.catalog import Catalog
from minikube_py.cluster.envtest.pflag import Flags, boolean

_ON = """
    APIServerIdentity APIServerTracing AggregatedDiscoveryRemoveBetaType AllowParsingUserUIDFromCertAuth
    AnonymousAuthConfigurableEndpoints AnyVolumeDataSource AuthorizeNodeWithSelectors AuthorizeWithSelectors
    BtreeWatchCache CPUManagerPolicyOptions CRDValidationRatcheting CSIMigrationPortworx ComponentSLIs
    ConsistentListFromCache CronJobsScheduledAnnotation CustomResourceFieldSelectors DRAAdminAccess DRAPrioritizedList
    DRAResourceClaimDeviceStatus DRASchedulerFilterTimeout DeclarativeValidation DisableAllocatorDualWrite
    DisableNodeKubeProxyVersion DynamicResourceAllocation ExecProbeTimeout ExternalServiceAccountTokenSigner
    HonorPVReclaimPolicy InPlacePodVerticalScaling JobBackoffLimitPerIndex JobManagedBy JobPodReplacementPolicy
    JobSuccessPolicy KubeletCgroupDriverFromCRI KubeletFineGrainedAuthz KubeletPodResourcesDynamicResources
    KubeletPodResourcesGet KubeletPodResourcesListUseActivePods KubeletServiceAccountTokenForCredentialProviders
    KubeletTracing LoadBalancerIPMode LogarithmicScaleDown MatchLabelKeysInPodAffinity MatchLabelKeysInPodTopologySpread
    MatchLabelKeysInPodTopologySpreadSelectorMerge MemoryManager MultiCIDRServiceAllocator NFTablesProxyMode
    NodeInclusionPolicyInPodTopologySpread NodeSwap OpenAPIEnums OrderedNamespaceDeletion PodDeletionCost PodIndexLabel
    PodLevelResources PodLifecycleSleepAction PodLifecycleSleepActionAllowZero PodObservedGenerationTracking
    PodReadyToStartContainersCondition PodSchedulingReadiness PortForwardWebsockets PreferSameTrafficDistribution
    PreventStaticPodAPIReferences ProbeHostPodSecurityStandards ProcMountType RecoverVolumeExpansionFailure
    RecursiveReadOnlyMounts RelaxedDNSSearchValidation RelaxedEnvironmentVariableValidation
    ReloadKubeletServerCertificateFile RemoteRequestHeaderUID ResilientWatchCacheInitialization RetryGenerateName
    SELinuxChangePolicy SELinuxMountReadWriteOncePod SchedulerQueueingHints SeparateTaintEvictionController
    ServiceAccountNodeAudienceRestriction ServiceAccountTokenJTI ServiceAccountTokenNodeBinding
    ServiceAccountTokenNodeBindingValidation ServiceAccountTokenPodNodeInfo ServiceTrafficDistribution SidecarContainers
    SizeMemoryBackedVolumes StatefulSetAutoDeletePVC StatefulSetSemanticRevisionComparison StorageNamespaceIndex
    StorageVersionHash StreamingCollectionEncodingToJSON StreamingCollectionEncodingToProtobuf
    StrictCostEnforcementForVAP StrictCostEnforcementForWebhooks StructuredAuthenticationConfiguration
    StructuredAuthenticationConfigurationEgressSelector StructuredAuthorizationConfiguration SupplementalGroupsPolicy
    TokenRequestServiceAccountUIDValidation TopologyAwareHints TopologyManagerPolicyBetaOptions
    TopologyManagerPolicyOptions TranslateStreamCloseWebsocketRequests UserNamespacesSupport VolumeAttributesClass
    WatchList WinDSR WinOverlay WindowsGracefulNodeShutdown
"""
_OFF = """
    AllAlpha AllBeta AllowDNSOnlyNodeCSR AllowInsecureKubeletCertificateSigningRequests
    AllowOverwriteTerminationGracePeriodSeconds AllowServiceLBStatusOnNonLB AllowUnsafeMalformedObjectDeletion
    CBORServingAndStorage CSIVolumeHealth ClearingNominatedNodeNameAfterBinding ClusterTrustBundle
    ClusterTrustBundleProjection ComponentFlagz ComponentStatusz ContainerRestartRules ContainerStopSignals
    CoordinatedLeaderElection CrossNamespaceVolumeDataSource DRAConsumableCapacity DRADeviceBindingConditions
    DRADeviceTaints DRAExtendedResource DRAPartitionableDevices DeclarativeValidationTakeover
    DeploymentReplicaSetTerminatingReplicas EnvFiles GitRepoVolumeDriver HPAConfigurableTolerance HPAScaleToZero
    HostnameOverride ImageVolume InPlacePodVerticalScalingAllocatedStatus InPlacePodVerticalScalingExclusiveCPUs
    InPlacePodVerticalScalingExclusiveMemory InTreePluginPortworxUnregister KMSv1 KubeletRegistrationGetOnExistsOnly
    LocalStorageCapacityIsolationFSQuotaMonitoring MaxUnavailableStatefulSet MutableCSINodeAllocatableCount
    MutatingAdmissionPolicy NominatedNodeNameForExpectation PodAndContainerStatsFromCRI PodCertificateRequest
    PodLogsQuerySplitStreams PodTopologyLabelsAdmission ReduceDefaultCrashLoopBackOffDecay RelaxedServiceNameValidation
    ResourceHealthStatus RuntimeClassInImageCriApi SELinuxMount SeparateCacheWatchRPC StorageCapacityScoring
    StorageVersionAPI StorageVersionMigrator StrictIPCIDRValidation TopologyManagerPolicyAlphaOptions
    UnknownVersionInteroperabilityProxy UserNamespacesPodSecurityStandards WatchFromStorageWithoutResourceVersion
    WindowsCPUAndMemoryAffinity WindowsHostNetwork
"""
# These concern other components, or only how the API server does its work.
_EITHER = """
    APIResponseCompression APIServingWithRoutine CPUManagerPolicyAlphaOptions CPUManagerPolicyBetaOptions
    ClientsAllowCBOR ClientsPreferCBOR CloudControllerManagerWebhook ConcurrentWatchObjectDecode ContainerCheckpoint
    ContextualLogging CustomCPUCFSQuotaPeriod DetectCacheInconsistency DisableCPUQuotaWithExclusiveCPUs EventedPLEG
    GracefulNodeShutdown GracefulNodeShutdownBasedOnPodPriority ImageMaximumGCAge InOrderInformers
    InformerResourceVersion KubeletCrashLoopBackOffMax KubeletEnsureSecretPulledImages KubeletInUserNamespace KubeletPSI
    KubeletSeparateDiskGC ListFromCacheSnapshot LoggingAlphaOptions LoggingBetaOptions MemoryQoS NodeLogQuery
    QOSReserved RotateKubeletServerCertificate SchedulerAsyncAPICalls SchedulerAsyncPreemption SchedulerPopFromBackoffQ
    SizeBasedListCostEstimate SystemdWatchdog UnauthenticatedHTTP2DOSMitigation WatchCacheInitializationPostStartHook
    WatchListClient
"""
# None stands for a gate that may have either value.
GATES = dict.fromkeys(_ON.split(), True) | dict.fromkeys(_OFF.split(), False) | dict.fromkeys(_EITHER.split())

_API_CLASSES = {"api/ga": True, "api/beta": False, "api/alpha": False}


def feature_gate_refusals(flags: Flags) -> Iterator[str]:
    wanted = {name.removeprefix("kube:").strip(): value for name, value in _pairs(flags, "feature-gates")}
    for name, value in wanted.items():
        is_on = boolean(f"--feature-gates: {name}", value)
        if name not in GATES:
            yield f"--feature-gates: Kubernetes {KUBERNETES_VERSION} has no gate {name}"
        elif GATES[name] not in (None, is_on):
            yield f"--feature-gates: mkp does not support {name}={value}"


def runtime_config_refusals(flags: Flags) -> Iterator[str]:
    if "runtime-config" not in flags.given:
        return
    catalog = Catalog(builtin_strategies())
    served = {*catalog.api_versions, *(f"{each.resource.api_version}/{each.resource.plural}" for each in catalog)}
    for key, value in dict(_pairs(flags, "runtime-config")).items():
        is_on = boolean(f"--runtime-config: {key}", value or "true")
        is_served = _API_CLASSES.get(key, key.removeprefix("api/").removeprefix("/") in served)
        if key == "api/all" or is_on != is_served:
            yield f"--runtime-config: mkp does not support {key}={str(is_on).lower()}"


def _pairs(flags: Flags, flag: str) -> Iterator[tuple[str, str]]:
    for item in filter(None, ",".join(flags.every(flag)).split(",")):
        name, _, value = item.partition("=")
        yield name.strip(), value.strip()
