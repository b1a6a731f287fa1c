"""The guided task: geometry maps each action to a safe cell, pairs crews and joins their lines."""
