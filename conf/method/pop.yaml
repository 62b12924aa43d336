# @package _global_
defaults:
  - override /model: pop

report:
  method: ItemPop
