"""``baselines.run`` for PyPI's Baselines 0.1.5, which has none: ppo2, and a2c on images, with master's flags."""
