SESSION_CONFIGS = [
    {"name": "matrices", "app_sequence": ["matrices"], "length": 12, "num_demo_participants": 1}
]
SESSION_CONFIG_DEFAULTS = {"real_world_currency_per_point": 1.0, "participation_fee": 0.0}
LANGUAGE_CODE = "en"
REAL_WORLD_CURRENCY_CODE = "USD"
USE_POINTS = False
ADMIN_USERNAME = "admin"
SECRET_KEY = "only-for-a-benchmark-on-loopback"
