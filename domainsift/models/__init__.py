"""What is fitted: representations, classifiers, and the metrics that rest on them."""
