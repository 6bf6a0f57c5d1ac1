"""The read side: each pod's and node's story, windowed figures, and the cluster at any moment."""
