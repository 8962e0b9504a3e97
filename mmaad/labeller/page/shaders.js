// The first pair draws points with their depth in metres. The second darkens what lies behind an edge.

export const POINTS = [
  `in vec3 position;
  in vec3 colour;
  uniform mat3 turn;
  uniform vec3 target, mark;
  uniform vec2 scale;   // clip units a metre
  uniform vec3 slice;   // a point goes if it is nearer than the mark by x and higher by y, or farther by z
  uniform float size, far, lift; // the last brings a dot forward, out of the surface that it lies on
  out vec3 shade;
  void main() {
    vec3 seen = turn * (position - target), offset = turn * (position - mark);
    bool gone = (offset.z < -slice.x && position.z - mark.z > slice.y) || offset.z > slice.z;
    gl_Position = vec4(seen.xy * scale, gone ? 2.0 : clamp((offset.z - lift) / far, -0.999, 0.999), 1);
    gl_PointSize = size;
    shade = colour;
  }`,
  `in vec3 shade;
  out vec4 result;
  void main() {
    if (length(gl_PointCoord - 0.5) > 0.55) discard;
    result = vec4(shade, 1);
  }`,
];

export const EDGES = [
  `void main() { gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1); }`,
  `uniform sampler2D colours;
  uniform highp sampler2D depths;
  uniform float steepness;
  out vec4 result;
  float depth(ivec2 at) { return texelFetch(depths, clamp(at, ivec2(0), textureSize(depths, 0) - 1), 0).r; }
  void main() {
    ivec2 at = ivec2(gl_FragCoord.xy);
    float own = depth(at);
    vec4 around = vec4(depth(at + ivec2(2, 0)), depth(at - ivec2(2, 0)), depth(at + ivec2(0, 2)), depth(at - ivec2(0, 2)));
    float behind = dot(clamp((own - around) * steepness, 0.0, 1.0), vec4(1));
    result = vec4(texelFetch(colours, at, 0).rgb * (own < 1.0 ? 0.4 + 0.6 * exp(-0.7 * behind) : 1.0), 1);
  }`,
];
