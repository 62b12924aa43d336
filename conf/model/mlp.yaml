defaults:
  - neumf
  - _self_

name: mlp
branches: [mlp]
