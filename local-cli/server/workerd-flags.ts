/**
 * For miniflare's environment. V8 would let a busy Worker's young generation grow, and keep what that took: about
 * 70 MB once a thousand agents have arrived. A fixed, small one is no slower.
 */
export const workerdFlags = { MINIFLARE_WORKERD_V8_FLAGS: "--min-semi-space-size=2 --max-semi-space-size=2" };
