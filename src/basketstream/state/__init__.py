"""A pipeline as the records of a compacted topic, and back."""

from basketstream.state.chunks import StateError
from basketstream.state.manifest import SettingsChangedError
from basketstream.state.stored import StoredState

__all__ = ["SettingsChangedError", "StateError", "StoredState"]
