require('kubetf').setup()
