"""Why a pod is where it is, or is nowhere. Pure: explanations are recomputed from the fold, never stored."""

from berth.explain.answers import PodExplanation
from berth.explain.bench import Bench
from berth.explain.grouping import blocker_of
from berth.explain.pod import explain_pod
from berth.explain.story import StoryLine, story_lines

__all__ = ["Bench", "PodExplanation", "StoryLine", "blocker_of", "explain_pod", "story_lines"]
