export const runOperations = {};
