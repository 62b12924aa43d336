# @package _global_
# Your own table: delimited text, Parquet, a spreadsheet or JSON Lines. What is null is found from the file.
defaults:
  - override /model: auto

data:
  source: file
  name: file
  path: null  # required: a file, or a folder of parts

  # Columns, by name or by position from 0. From time on, none does without.
  user: null
  item: null
  time: null
  rating: null    # used by feedback and min_rating; otherwise only a negative one, or a click of 0, matters
  event: null     # the kind of event: view, purchase, refund, ...
  quantity: null  # a negative one is a return
  title: null     # the item's title; never found, and data.titles overrules it

  events: null  # a weight for each kind, as in {purchase:3,view:1}; or 0, return or dislike
  missing: ["NULL", "null", '\N', "(not set)"]  # the texts that stand for no id
  exclude: null  # items to leave out; found: a shop's postage, fees and the like; []: none
  known_charges: []  # those that an earlier run found; init_from fills this in
  layout: null   # rows: an interaction on each line; lists: a user and then all their items

  feedback: implicit        # implicit: every row is a positive; rating: predict it; label: given 0/1 labels
  min_rating: null          # drop rows rated lower
  min_user_interactions: 1  # drop users with fewer
  min_item_interactions: 1  # drop items with fewer
  repeats: false            # true: items that a user has may be recommended, and count as hits

  day_first: null    # true if 01/02/2024 is 1 February, false if it is 2 January
  time_format: null  # a strptime format such as %d%m%Y, for dates that are not understood

  encoding: utf-8  # cp1252, utf-16, ...
  separator: null  # tab, comma, semicolon, space, pipe, or the separator itself
  quotes: true     # false: quotes are ordinary characters
  header: null     # whether the table has a row of names
  sheet: null      # the name of a spreadsheet's sheet

  item_features: null  # a table with a row for each item, which may hold items without events
  feature_item: null   # its column of ids
  feature_kinds: null  # for a column, as in {price:number}: category, tags, text, number, vector or ignore

  titles: null           # a table of item ids and their titles
  titles_item: null      # its column of ids
  titles_title: null     # its column of titles
  titles_encoding: null  # where it differs from encoding

evaluation:
  split: auto
  metric: full.ndcg@10

# Nobody has tuned for this data, so validation makes the choices that matter most.
trainer:
  recency: [4, 0]
  l2: [0.01, 0.003, 0.03]
  fit_all: true
tuned:
  min_steps: 500
  alpha: [0.5, 0.7, 0.85, 1.0, 0.25]
  ease_l2: [300, 30, 3000]
  itemknn_shrink: [0, 20]
  ials_factors: [64, 192, 16]
  ials_l2: [0.02, 0.007, 0.06]
