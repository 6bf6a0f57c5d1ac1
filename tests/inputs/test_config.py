import pytest

from berth.inputs import read_config
from berth.model.codec import encode
from berth.model.config import Config
from berth.model.errors import BadInputError

SCHEDULER = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"
DESCHEDULER = "apiVersion: descheduler/v1alpha2\nkind: DeschedulerPolicy\n"
BERTH = "apiVersion: berth/v1\nkind: BerthConfiguration\n"

AS_DEPLOYED = f"""{SCHEDULER}
clientConnection:
  kubeconfig: /etc/kubernetes/scheduler.conf
leaderElection: {{leaderElect: false}}
parallelism: 16
extenders:
  - filterVerb: filter
    tlsConfig: {{keyData: c2VjcmV0}}
podMaxBackoffSeconds: 20
profiles:
  - schedulerName: packer
    percentageOfNodesToScore: 0
    plugins:
      filter:
      score:
        disabled: [{{name: ImageLocality}}]
"""


@pytest.fixture
def read(tmp_path):
    def config_and_notices(*texts):
        paths, notices = [tmp_path / f"{number}.yaml" for number in range(len(texts))], []
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text)
        return read_config(list(map(str, paths)), notices.append), notices

    return config_and_notices


def test_no_config_is_the_default(read):
    assert read() == read(SCHEDULER + "profiles: []\nextenders: []") == (Config(), [])


def test_settings_with_no_meaning_here_get_a_notice_and_stay_out_of_the_journal(read):
    config, notices = read(AS_DEPLOYED)
    [profile] = config.scheduler.profiles
    assert (config.scheduler.pod_max_backoff_seconds, profile.scheduler_name) == (20, "packer")
    assert profile.plugins["score"].disabled[0].name == "ImageLocality"
    noticed = [notice.split("`")[1] for notice in notices]
    assert noticed == [
        "clientConnection",
        "extenders",
        "leaderElection",
        "parallelism",
        "percentageOfNodesToScore",
    ]
    assert b"c2VjcmV0" not in encode(config)


def test_documents_may_share_a_file_or_not(read):
    documents = [SCHEDULER + "podMaxBackoffSeconds: 20\n", DESCHEDULER, BERTH + "podReadySeconds: 3\n"]
    config, _ = read("---\n".join(documents))
    assert config == read(*documents)[0]
    assert config.descheduler is not None
    assert (config.scheduler.pod_max_backoff_seconds, config.settings.pod_ready_seconds) == (20, 3)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            SCHEDULER + "profile: []",
            "line 1: KubeSchedulerConfiguration: Object contains unknown field `profile`",
        ),
        (
            SCHEDULER + "profiles: [{schedulername: a}]",
            "`profiles[0]`: Object contains unknown field `schedulername`",
        ),
        (SCHEDULER + "profiles: [{plugins: {scoring: {}}}]", "'scoring'"),
        (SCHEDULER + "profiles: [{plugins: {score: {enabled: [{name: Coscheduling}]}}}]", "Coscheduling"),
        (SCHEDULER + "podInitialBackoffSeconds: 60", "podMaxBackoffSeconds is less than"),
        (SCHEDULER.replace("v1", "v1beta2"), "`apiVersion` must be kubescheduler.config.k8s.io/v1"),
        (f"{BERTH}---\n{BERTH}", "line 4: a second BerthConfiguration"),
        (BERTH + "admission: {defaultTolerations: 1}", "`admission.defaultTolerations`"),
        ("kind: ConfigMap", "pass the document inside the ConfigMap"),
        ("- a", "Expected `object`"),
        ("# nothing", "there is no config in this file"),
    ],
)
def test_a_mistake_is_named_with_its_file(read, text, said):
    with pytest.raises(BadInputError, match=r"0\.yaml: ") as caught:
        read(text)
    assert said in str(caught.value)
