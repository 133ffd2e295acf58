//! What a design, a verdict and a review must show.
