# A folder of data sets that you already have, one sub-folder each (ml-100k/u.data and so on).
# null: the folder that CONTRASHIFT_DATA names, if it is set. What is not there is downloaded.
data_folder: null

# Your own data sets, by name; see docs/your-data.md. For example:
#   datasets:
#     books: {ratings: data/books.csv, titles: data/book-titles.csv}
datasets: {}

# Seed of the cut to about 600,000 ratings, where the data folder holds the whole Netflix Prize.
netflix_cut_seed: 0
