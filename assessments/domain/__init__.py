"""What the product does with its models. No HTTP and no Celery."""
