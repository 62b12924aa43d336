name: itemknn
architecture: ItemKNN
similarity: cosine  # or jaccard
neighbours: 50
shrink: 0.0  # added to the denominator, which discounts rare items
