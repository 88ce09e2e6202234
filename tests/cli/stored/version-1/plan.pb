:±J®

shop/frontend-0web-a

shop/frontend-1web-b

shop/frontend-2web-c

shop/cache-0large-a

shop/cache-1large-b

shop/train-0gpu-c

shop/train-1gpu-c