export const messagingOperations = {};
