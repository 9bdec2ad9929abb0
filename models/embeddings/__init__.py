"""What HiGNN learned: vectors, their nearest neighbours, and the topic tree."""
