# @package _global_
# A search around experiment=recent, on its GMF branch. It never looks at the test rows.
defaults:
  - recent
  - _self_

model:
  branches: [gmf]
evaluation:
  test: false
hydra:
  sweeper:
    params:
      trainer.recency: 3,4,5
      trainer.recency_floor: 0.003,0.01
      trainer.l2: 0.007,0.01,0.015
