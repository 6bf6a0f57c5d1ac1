import numpy as np

from berth.engine.arrays import Mask, Numbers
from berth.engine.view import Nodes
from berth.model.state import PodInfo
from berth.plugins.interface import BuiltIn
from berth.plugins.scores import MAX_SCORE

WORTHLESS_BYTES = 23 * 2**20
FULL_MARKS_BYTES_PER_CONTAINER = 1000 * 2**20


class ImageLocality(BuiltIn):
    """Favours nodes that have the pod's images, the more so the more widespread an image is."""

    def score(self, pod: PodInfo, nodes: Nodes, feasible: Mask) -> Numbers | int:
        table, spec = nodes.placements.nodes, pod.shape.spec
        if not table.image_sizes:
            return 0
        images = tuple(_with_tag(container.image) for container in (*spec.init_containers, *spec.containers))
        if not any(image in table.image_sizes for image in images):
            return 0

        def scores() -> Numbers:
            present = np.zeros(len(nodes))
            for image in images:
                if sizes := table.image_sizes.get(image):
                    rows = np.fromiter(map(table.row_of.__getitem__, sizes), np.intp)
                    present[rows] += np.floor(
                        np.fromiter(sizes.values(), np.float64) * (len(sizes) / len(nodes))
                    )
            full_marks = FULL_MARKS_BYTES_PER_CONTAINER * len(images)
            worth = np.clip(present, WORTHLESS_BYTES, full_marks) - WORTHLESS_BYTES
            result: Numbers = np.floor(worth * MAX_SCORE / (full_marks - WORTHLESS_BYTES))
            return result

        return nodes.cached((self.name, images), scores)


def _with_tag(image: str) -> str:
    return image if image.rfind(":") > image.rfind("/") else f"{image}:latest"
