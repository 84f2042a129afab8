/**
 * For miniflare's environment. V8 would let a busy Worker's young generation grow, and keep what that took: about
 * 50 MB once a thousand agents have arrived. A fixed, small one is no slower.
 */
export const workerdFlags = { MINIFLARE_WORKERD_V8_FLAGS: "--min-semi-space-size=4 --max-semi-space-size=4" };
