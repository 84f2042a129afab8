import { type Graph, loopLeftBy, type Vertex } from "./graph.ts";

/** A shape that the engine cannot run. `nodes` are names, and the first is the one to report it on. */
export interface GraphFault {
  kind: "cycle" | "continue_does_not_return" | "loops_overlap" | "loops_wait_for_each_other";
  nodes: string[];
}

export function findGraphFaults(graph: Graph): GraphFault[] {
  const fault = (kind: GraphFault["kind"], vertices: Vertex[]): GraphFault => {
    return { kind, nodes: vertices.map((vertex) => vertex.node.name) };
  };
  const forward = (vertex: Vertex) => vertex.incoming.filter((edge) => !edge.back);
  const cycles = findCycles(graph, (vertex) => forward(vertex).map((edge) => edge.source));
  const strays = graph.edges
    .filter((edge) => edge.back && (edge.target === edge.source || !edge.source.body.has(edge.target)))
    .map((edge) => fault("continue_does_not_return", [edge.source, edge.target]));
  if (cycles.length > 0) return [...cycles.map((cycle) => fault("cycle", cycle)), ...strays];

  const overlaps = findOverlaps(graph).map((pair) => fault("loops_overlap", pair));
  if (overlaps.length > 0) return [...strays, ...overlaps];

  const waits = findCycles(graph, (vertex) => forward(vertex).map((edge) => loopLeftBy(edge) ?? edge.source));
  return [...strays, ...waits.map((cycle) => fault("loops_wait_for_each_other", cycle))];
}

/** Two bodies that share a node must nest, so the loops around any one node form a chain. */
function findOverlaps(graph: Graph): Vertex[][] {
  const pairs = new Map<string, Vertex[]>();
  for (const { loops } of graph.vertices) {
    for (const [depth, inner] of loops.entries()) {
      const outer = loops[depth - 1];
      if (outer && !outer.body.has(inner)) pairs.set(`${inner.index} ${outer.index}`, [inner, outer]);
    }
  }
  return [...pairs.values()];
}

/** Cycles that share no node, each in the direction of its edges. */
function findCycles(graph: Graph, waitsFor: (vertex: Vertex) => Vertex[]): Vertex[][] {
  const cycles: Vertex[][] = [];
  const seen = new Set<Vertex>();
  const reported = new Set<Vertex>();
  const path: Vertex[] = [];
  function visit(vertex: Vertex): void {
    if (seen.has(vertex)) {
      const at = path.indexOf(vertex);
      const cycle = at < 0 ? [] : [vertex, ...path.slice(at + 1).reverse()];
      if (cycle.length === 0 || cycle.some((member) => reported.has(member))) return;
      for (const member of cycle) reported.add(member);
      cycles.push(cycle);
      return;
    }
    seen.add(vertex);
    path.push(vertex);
    waitsFor(vertex).forEach(visit);
    path.pop();
  }
  graph.vertices.forEach(visit);
  return cycles;
}
