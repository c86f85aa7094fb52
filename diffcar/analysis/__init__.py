"""Why a car drives as it does: sensitivities, symptoms and differences."""
