"""What all pages and routes share: access, errors, middleware, health checks and the API's base."""
