const render = /** @type {(settings: object) => void} */ (Reflect.get(window, "SwaggerUIBundle"));

// Swagger UI's validator is off, because it would send the document's address to another host.
render({ dom_id: "#reference", url: "openapi.json", validatorUrl: null, deepLinking: true });
