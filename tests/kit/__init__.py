"""What the tests share: wheel builders, real wheels and ways to run the product."""
