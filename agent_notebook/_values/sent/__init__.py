"""The one way from a value to what the model is sent: text, images and PDFs."""
