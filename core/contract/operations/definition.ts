export const definitionOperations = {};
