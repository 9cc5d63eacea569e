"""Do the rules help? Hide an item of a basket, and see which recommender finds it."""
