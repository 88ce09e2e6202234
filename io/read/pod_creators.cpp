#include "io/read/pod_creators.h"

#include <algorithm>

namespace stowage::io {
namespace {

struct KindsOfGroup {
  std::string_view group;
  std::string_view kinds;  ///< Between spaces.
};

/// Their controllers write the pod spec themselves, or find it in another object.
constexpr KindsOfGroup kCreatorsWithoutTemplates[] = {
    {"acid.zalan.do", "postgresql"},
    {"actions.summerwind.dev", "Runner RunnerDeployment"},
    {"agent.k8s.elastic.co", "Agent"},
    {"apm.k8s.elastic.co", "ApmServer"},
    {"apps.kruise.io", "CloneSet DaemonSet StatefulSet UnitedDeployment"},
    {"apps.openshift.io", "DeploymentConfig"},
    {"argoproj.io", "Application ApplicationSet ArgoCD CronWorkflow EventBus EventSource Rollout Sensor Workflow"},
    {"batch.volcano.sh", "Job"},
    {"beat.k8s.elastic.co", "Beat"},
    {"build.openshift.io", "Build BuildConfig"},
    {"ceph.rook.io", "CephCluster CephFilesystem CephNFS CephObjectStore"},
    {"clickhouse.altinity.com", "ClickHouseInstallation"},
    {"crdb.cockroachlabs.com", "CrdbCluster"},
    {"datadoghq.com", "DatadogAgent"},
    {"elasticsearch.k8s.elastic.co", "Elasticsearch"},
    {"flagger.app", "Canary"},
    {"flink.apache.org", "FlinkDeployment"},
    {"grafana.integreatly.org", "Grafana"},
    {"helm.cattle.io", "HelmChart"},
    {"helm.toolkit.fluxcd.io", "HelmRelease"},
    {"install.istio.io", "IstioOperator"},
    {"jaegertracing.io", "Jaeger"},
    {"k6.io", "TestRun"},
    {"k8s.keycloak.org", "Keycloak"},
    {"k8s.mariadb.com", "MariaDB"},
    {"k8ssandra.io", "K8ssandraCluster"},
    {"kafka.strimzi.io", "Kafka KafkaBridge KafkaConnect KafkaMirrorMaker2 KafkaNodePool"},
    {"keda.sh", "ScaledJob ScaledObject"},
    {"kibana.k8s.elastic.co", "Kibana"},
    {"kubevirt.io", "VirtualMachine VirtualMachineInstance VirtualMachineInstanceReplicaSet"},
    {"kustomize.toolkit.fluxcd.io", "Kustomization"},
    {"logstash.k8s.elastic.co", "Logstash"},
    {"loki.grafana.com", "LokiStack"},
    {"minio.min.io", "Tenant"},
    {"mongodbcommunity.mongodb.com", "MongoDBCommunity"},
    {"monitoring.coreos.com", "Alertmanager Prometheus PrometheusAgent ThanosRuler"},
    {"mysql.oracle.com", "InnoDBCluster"},
    {"nvidia.com", "ClusterPolicy"},
    {"opensearch.opster.io", "OpenSearchCluster"},
    {"opentelemetry.io", "OpenTelemetryCollector"},
    {"operator.victoriametrics.com", "VMAgent VMAlert VMAlertmanager VMAuth VMCluster VMSingle"},
    {"pingcap.com", "TidbCluster"},
    {"postgres-operator.crunchydata.com", "PostgresCluster"},
    {"postgresql.cnpg.io", "Cluster Pooler"},
    {"psmdb.percona.com", "PerconaServerMongoDB"},
    {"pxc.percona.com", "PerconaXtraDBCluster"},
    {"rabbitmq.com", "RabbitmqCluster"},
    {"ray.io", "RayCluster RayJob RayService"},
    {"redis.redis.opstreelabs.in", "Redis RedisCluster RedisReplication RedisSentinel"},
    {"scylla.scylladb.com", "ScyllaCluster"},
    {"serving.kserve.io", "InferenceService LLMInferenceService"},
    {"spark.apache.org", "SparkApplication SparkCluster"},
    {"sparkoperator.k8s.io", "ScheduledSparkApplication SparkApplication"},
    {"tekton.dev", "PipelineRun TaskRun"},
    {"trainer.kubeflow.org", "TrainJob"},
};

/// They only record, describe or check pod specs.
constexpr KindsOfGroup kIdleHoldersOfTemplates[] = {
    {"apiextensions.k8s.io", "CustomResourceDefinition"},
    {"apps", "ControllerRevision"},
    {"cert-manager.io", "ClusterIssuer Issuer"},
    {"kyverno.io", "ClusterPolicy Policy"},
    {"metrics.k8s.io", "PodMetrics"},
    {"v1", "PodTemplate"},
};

bool is_listed(std::span<const KindsOfGroup> table, std::string_view group, std::string_view kind) {
  return std::ranges::any_of(table, [&](const KindsOfGroup& row) {
    return (group.empty() || group == row.group) &&
           (' ' + std::string(row.kinds) + ' ').find(' ' + std::string(kind) + ' ') != std::string::npos;
  });
}

bool is_part_of_pod_template(Field member) {
  const std::string_view key = member.key();
  if (member.kind() == Element::Kind::kSequence) return key == "containers";
  return member.kind() == Element::Kind::kMapping &&
         (key == "podTemplate" || key == "podTemplateSpec" || key == "podSpec" || key == "jobTemplate");
}

bool has_pod_template(Field object) {
  std::vector<Field> to_visit;
  for (const Field member : object.members()) {
    if (member.key() != "metadata" && member.key() != "status") to_visit.push_back(member);
  }
  while (!to_visit.empty()) {
    const Field field = to_visit.back();
    to_visit.pop_back();
    if (is_part_of_pod_template(field)) return true;
    const bool is_mapping = field.kind() == Element::Kind::kMapping;
    if (!is_mapping && field.kind() != Element::Kind::kSequence) continue;
    for (const Field child : is_mapping ? field.members() : field.items()) {
      if (child && child.kind() != Element::Kind::kScalar) to_visit.push_back(child);
    }
  }
  return false;
}

}  // namespace

bool creates_pods(Field object, std::string_view group, std::string_view kind) {
  if (is_listed(kIdleHoldersOfTemplates, group, kind)) return false;
  return kind == "Job" || is_listed(kCreatorsWithoutTemplates, group, kind) || has_pod_template(object);
}

}  // namespace stowage::io
