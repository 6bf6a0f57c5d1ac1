"""`kubectl berth`: the same commands, on kubectl's current cluster unless they are given other input."""

from berth.bridge.options import CURRENT, chosen_kubeconfig
from berth.cli.main import COMMANDS
from berth.cli.main import main as berth
from berth.model.errors import BadInputError


def main() -> None:
    defaults = {"kubeconfig": CURRENT, "namespace": _namespace}
    berth(prog_name="kubectl berth", default_map=dict.fromkeys(COMMANDS, defaults))


def _namespace() -> str:
    """Files can be read with no kubeconfig. A command that needs one says what is wrong with it."""
    try:
        return chosen_kubeconfig().namespace
    except BadInputError:
        return "default"
