"""Who built a wheel. Importing this package is cheap: sigstore loads only when there is evidence."""
