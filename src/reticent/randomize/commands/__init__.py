"""``perturb``, ``reconstruct`` and ``reweight``."""
