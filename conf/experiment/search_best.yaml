# @package _global_
# The search behind experiment=best, on its GMF branch. It never looks at the test rows.
defaults:
  - best
  - _self_

model:
  branches: [gmf]
evaluation:
  test: false
hydra:
  sweeper:
    params:
      trainer.l2: 0.005,0.007
      model.ials.l2: 0.003,0.005,0.007
      model.ials.missing_weight: 0.3,0.6,1.0
