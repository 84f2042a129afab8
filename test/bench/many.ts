/** Makes `count` things, `atOnce` at a time, and returns them in order. */
export async function many<Value>(count: number, make: (index: number) => Promise<Value>, atOnce = 1) {
  const made: Value[] = [];
  let next = 0;
  async function lane() {
    for (let index = next++; index < count; index = next++) made[index] = await make(index);
  }
  await Promise.all(Array.from({ length: atOnce }, lane));
  return made;
}
