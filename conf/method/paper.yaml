# @package _global_
# What the paper leaves open, tuned on the validation rows of MovieLens 1M. The other methods build on this.
trainer:
  batch_size: 1024
  lr: 0.004
  patience: null
  refit: true
  stages:
    mlp:
      epochs: ${oc.select:tuned.epochs_by_depth.${model.depth},8}
    neumf:
      epochs: ${trainer.stages.mlp.epochs}
    finetune:
      lr: 0.2
tuned:
  epochs_by_depth: [6, 20, 16, 12, 8]
