# @package _global_
# Weighs each user's latest interactions most. The published results ignore order, so this is not comparable
# with them: sequential models are its fair rivals. experiment=search_recent tuned it.
defaults:
  - override /loss: softmax

model:
  gmf_factors: 256
  factors: 16
  alpha: [0.7, 0.8, 0.9, 1.0]
trainer:
  epochs: 8
  patience: null
  batch_size: 1024
  negatives: 16
  lr: 0.002
  l2: 0.007
  recency: 3
  recency_floor: 0.003
  refit: true
  stages:
    finetune: {epochs: 2}
