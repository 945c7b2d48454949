"""The torch definition that training and every engine share."""
