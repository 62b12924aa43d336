defaults:
  - neumf
  - _self_

name: gmf
branches: [gmf]
