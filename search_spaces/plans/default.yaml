# What `memtune batch` runs when it is given no plan: every built-in, at the shapes that its header needs.
# In a header, types that compile to the same code share their entries, so one type of each size is enough.
# A winner at an odd shape is valid at nearly any other, so each region of shapes has an odd one.

# Once a kernel's variants are compiled, `auto` would try all of them at every small size.
strategy: guided

kernels:
  - kernel: copy
    sizes: {n: [65536, 2097152, 16777216, 100000007]}

  # Winners change quickly up to a few megabytes, where a kernel is a single wave of blocks, and slowly past that.
  # Squares and powers of two fill every tile, so the shapes between them are oblong, with tiles that overhang.
  - kernel: transpose
    types: f32
    sizes:
      - {n: [512, 1024, 2048, 8192]}
      - {rows: 2960, cols: 176}
      - {rows: 400, cols: 4400}
      - {rows: 656, cols: 4464}
      - {rows: 6352, cols: 1104}
      - {rows: 61, cols: 67}
      - {rows: 513, cols: 511}
      - {rows: 173, cols: 2633}
      - {rows: 3989, cols: 197}
      - {rows: 331, cols: 4513}
      - {rows: 2047, cols: 2049}
      - {rows: 4099, cols: 3001}
      - {rows: 301, cols: 32771}
      - {rows: 10007, cols: 27}
      - {rows: 27, cols: 10007}
      - {rows: 21904, cols: 40}
      - {rows: 29, cols: 30011}
      - {rows: 262147, cols: 27}
      - {rows: 27, cols: 262147}
      - {rows: 40009, cols: 9}
      - {rows: 9, cols: 40009}
      - {rows: 500009, cols: 9}
      - {rows: 9, cols: 500009}
      - {rows: 200003, cols: 3}
      - {rows: 3, cols: 200003}
      - {rows: 4194304, cols: 3}
      - {rows: 3, cols: 4194304}
  - kernel: transpose
    types: [f16, u8]
    sizes:
      - {n: [512, 2048, 8192]}
      - {rows: 513, cols: 511}
      - {rows: 1531, cols: 1489}
      - {rows: 4099, cols: 3001}
      - {rows: 8388608, cols: 3}
      - {rows: 3, cols: 8388608}
      - {rows: 262147, cols: 33}
      - {rows: 33, cols: 262147}
      - {rows: 20011, cols: 91}
      - {rows: 91, cols: 20011}
      # Short sides that 4 divides need another layout.
      - {rows: 2073600, cols: 4}
      - {rows: 4, cols: 2073600}
      - {rows: 100003, cols: 20}
      - {rows: 20, cols: 100003}
      # With one side odd, the other keeps its aligned vectors.
      - {rows: 150001, cols: 160}
      - {rows: 160, cols: 150001}
      - {rows: 1201, cols: 768}
      - {rows: 768, cols: 1201}
      # Rows that 4 divides crowd a few banks if they are staged, and are still too misaligned for whole vectors.
      - {rows: 1499, cols: 1532}
      - {rows: 5003, cols: 4204}
  # A winner at the largest size that is kept to one wave of blocks serves those below it.
  - kernel: transpose
    types: u8
    sizes: [{rows: 12, cols: 260003}, {rows: 260003, cols: 12}]
  - kernel: transpose
    types: f64
    sizes:
      - {n: [512, 2048]}
      - {rows: 513, cols: 511}
      - {rows: 4099, cols: 3001}
      - {rows: 4194304, cols: 3}
      - {rows: 3, cols: 4194304}

  # With about as many rows as multiprocessors, a block for each row wins and serves no other count, so these avoid that.
  # Lanes come in powers of two, so the row lengths fall at different points between those.
  - kernel: row_sum
    types: f32
    sizes:
      - {n: [1024, 8192]}
      - {rows: 61, cols: 67}
      - {rows: 16411, cols: [7, 89]}
      - {rows: 4099, cols: [61, 181, 3001]}
      - {rows: 659, cols: 601}
      - {rows: 101, cols: 2909}
      - {rows: 83, cols: 90001}
      - {rows: 17, cols: 16411}
      - {rows: 53, cols: 12007}
      - {rows: 65537, cols: [13, 47]}
      - {rows: 251, cols: 4603}
      - {rows: 7, cols: [131101, 1000003]}
      - {rows: 12289, cols: 331}
      - {rows: 2053, cols: 1531}
      - {rows: 199, cols: 23003}
      - {rows: 32, cols: 98304}
      - {rows: 4194304, cols: 3}
      - {rows: 1048576, cols: 10}
      - {rows: 131072, cols: 64}
      - {rows: 32768, cols: 512}
      - {rows: 787, cols: 6007}
      - {rows: 331, cols: 98317}
      - {rows: 150001, cols: 151}
      - {rows: 1, cols: 16777216}
  - kernel: row_sum
    types: [i32, f16]
    sizes:
      - {rows: 1048576, cols: 10}
      - {rows: 300007, cols: 29}
      - {rows: 131101, cols: 127}
      - {rows: 12289, cols: 113}
      - {rows: 513, cols: 511}
      - {rows: 1201, cols: 1531}
      - {rows: 4099, cols: 3001}
      - {rows: 10, cols: 1048576}
      - {rows: 67, cols: 65537}
      - {rows: 13, cols: 70001}
      - {rows: 101, cols: 5003}
      - {n: 4096}

  - kernel: column_sum
    types: [f32, i32, f16]
    sizes:
      - {rows: 10, cols: 1048576}
      - {rows: 1048576, cols: 10}
      - {rows: [7, 29], cols: 1000003}
      - {rows: [13, 53], cols: 40009}
      - {rows: 127, cols: 131101}
      - {rows: 211, cols: 6007}
      - {rows: 513, cols: 511}
      - {rows: 1201, cols: 1109}
      - {rows: 4099, cols: 3001}
      - {rows: 6007, cols: 131}
      - {rows: 70001, cols: 23}
      - {rows: 131101, cols: 127}
  - kernel: column_sum
    types: f32
    sizes:
      - {n: [2048, 8192]}
      - {rows: 61, cols: 67}
      - {rows: 16411, cols: [7, 1021]}
      - {rows: 1021, cols: 16411}
      - {rows: 262147, cols: 33}
  - kernel: column_sum
    types: [i32, f16]
    sizes: {n: 4096}

  - kernel: window_sum
    sizes:
      - {rows: 1500, cols: 1000}
      - {n: [256, 1531, 2411, 4096, 8192]}
      - {rows: 1500, cols: 1000, in_pitch: 1000, out_pitch: 997}
      - {rows: 1081, cols: 1921, in_pitch: 1921, out_pitch: 1918}
      - {rows: 4099, cols: 5001, in_pitch: 5001, out_pitch: 4998}
      # A narrow image needs few threads side by side.
      - {rows: 100003, cols: [13, 43, 157, 487]}
      - {rows: 200003, cols: 43, in_pitch: 43, out_pitch: 40}

  - kernel: subtract3d
    sizes: &volumes
      - {planes: 60, rows: 256, cols: 256}
      - {n: [64, 256]}
      - {planes: 31, rows: 33, cols: 35}
      - {planes: 5, rows: 1021, cols: 1023}
      - {planes: 61, rows: 255, cols: 257}
      - {planes: 60, rows: 250, cols: 250, pitch: 256}
  - kernel: stencil3d
    sizes: *volumes
  - kernel: stencil3d
    sizes:
      - {n: [101, 307, 512]}
      - {planes: 201, rows: 187, cols: [210, 212]}
      - {planes: 601, rows: 607, cols: [13, 20]}

  - kernel: matmul
    sizes:
      - {m: 3200, n: 1600, k: 1600}
      - {m: 1023, n: 1025, k: 1021}
      - {m: 4096, n: 4096, k: 4096}
  - kernel: matmul
    budget: 120
    sizes:
      # Up to a few waves of blocks, the best tile changes with every size.
      - {m: 251, n: 277, k: 263}
      - {m: 397, n: 367, k: 383}
      - {m: 523, n: 557, k: 541}
      - {m: 773, n: 743, k: 761}
      - {m: 1153, n: 1279, k: 1201}
      - {m: 1489, n: 1423, k: 1451}
      - {m: 1693, n: 1753, k: 1723}
      - {m: 1200, n: 1360, k: 1280}
      # With one short side, moving the matrix that lacks it is the limit.
      - {m: [1, 7, 15, 31], n: [4096, 3001], k: 4096}
      - {m: 47, n: 3001, k: 4096}
      - {m: 4099, n: [7, 15, 31], k: 4001}
      - {m: 4099, n: 4001, k: [7, 31]}
      - {m: 4099, n: 4000, k: 15}

  # A general kernel is tuned for each form by whoever needs it. These show that each works on a new GPU.
  - permute
  - map
  - reduce
  - stencil
