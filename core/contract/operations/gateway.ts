export const gatewayOperations = {};
