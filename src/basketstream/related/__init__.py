"""Each item's list of related items: counting it, and choosing when to publish it again."""
