# @package _global_
# On unseen data either branch may be much the better, so validation weighs them.
model:
  alpha: [0.5, 0.7, 0.85, 1.0, 0.25]
