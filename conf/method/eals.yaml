# @package _global_
defaults:
  - override /model: eals

report:
  method: eALS
