/* MD5, of RFC 1321, with a message to each lane. Part of simd_kernels.h. */

typedef uint32_t lanes __attribute__((vector_size(MD5_LANES * sizeof(uint32_t))));

/* The whole part of 2^32 |sin(i + 1)|. */
static const uint32_t sines[64] = {
    0xd76aa478, 0xe8c7b756, 0x242070db, 0xc1bdceee, 0xf57c0faf, 0x4787c62a, 0xa8304613, 0xfd469501,
    0x698098d8, 0x8b44f7af, 0xffff5bb1, 0x895cd7be, 0x6b901122, 0xfd987193, 0xa679438e, 0x49b40821,
    0xf61e2562, 0xc040b340, 0x265e5a51, 0xe9b6c7aa, 0xd62f105d, 0x02441453, 0xd8a1e681, 0xe7d3fbc8,
    0x21e1cde6, 0xc33707d6, 0xf4d50d87, 0x455a14ed, 0xa9e3e905, 0xfcefa3f8, 0x676f02d9, 0x8d2a4c8a,
    0xfffa3942, 0x8771f681, 0x6d9d6122, 0xfde5380c, 0xa4beea44, 0x4bdecfa9, 0xf6bb4b60, 0xbebfbc70,
    0x289b7ec6, 0xeaa127fa, 0xd4ef3085, 0x04881d05, 0xd9d4d039, 0xe6db99e5, 0x1fa27cf8, 0xc4ac5665,
    0xf4292244, 0x432aff97, 0xab9423a7, 0xfc93a039, 0x655b59c3, 0x8f0ccc92, 0xffeff47d, 0x85845dd1,
    0x6fa87e4f, 0xfe2ce6e0, 0xa3014314, 0x4e0811a1, 0xf7537e82, 0xbd3af235, 0x2ad7d2bb, 0xeb86d391
};

TARGET static void md5(uint32_t blocks[][MD5_BLOCK_ROOM])
{
    static const uint32_t start[4] = { 0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476 };
    static const uint8_t turns[4][4] = {
        { 7, 12, 17, 22 }, { 5, 9, 14, 20 }, { 4, 11, 16, 23 }, { 6, 10, 15, 21 }
    };
    static const uint8_t first_word[4] = { 0, 1, 5, 0 }, word_stride[4] = { 1, 5, 3, 7 };
    lanes zero = { 0 }, a = zero + start[0], b = zero + start[1], c = zero + start[2],
          d = zero + start[3];
    lanes message[16];

    for (size_t word = 0; word < 16; word++) {
#pragma GCC unroll 16
        for (size_t lane = 0; lane < MD5_LANES; lane++)
            message[word][lane] = blocks[lane][word];
    }
#pragma GCC unroll 64
    for (unsigned i = 0; i < 64; i++) {
        unsigned round = i / 16, turn = turns[round][i % 4];
        lanes mixed = round == 0   ? d ^ (b & (c ^ d))
                      : round == 1 ? c ^ (d & (b ^ c))
                      : round == 2 ? b ^ c ^ d
                                   : c ^ (b | ~d);
        lanes sum =
            a + sines[i] + message[(first_word[round] + word_stride[round] * i) % 16] + mixed;

        a = d;
        d = c;
        c = b;
        b += sum << turn | sum >> (32 - turn);
    }
    for (size_t lane = 0; lane < MD5_LANES; lane++) {
        uint32_t digest[] = { a[lane] + start[0], b[lane] + start[1], c[lane] + start[2],
                              d[lane] + start[3] };

        memcpy(blocks[lane], digest, sizeof digest);
    }
}
