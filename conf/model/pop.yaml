name: pop
architecture: Popularity
