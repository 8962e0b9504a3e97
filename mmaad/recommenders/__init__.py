"""Which points to label. Importing this package registers the recommenders."""

from mmaad.recommenders.base import RandomRecommender, Recommender
from mmaad.recommenders.less_is_more import LessIsMoreRecommender
from mmaad.recommenders.rounds import RoundsRecommender
